{{- /* Deleting a namespace deletes the worker's RoleBinding along with the clusters. Without it the worker could not release
their finalizers, and the namespace would never go. Kubernetes repeats a refused delete until it passes. */}}
{{- if .Values.namespaces }}
{{- range $kind := list "DatabaseCluster" "Database" "DatabaseUser" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: holdfast-keep-rights-{{ lower $kind }}
  labels: {{- include "holdfast.labels" $ | nindent 4 }}
spec:
  failurePolicy: Ignore # Without the CRD there is nothing to wait for.
  paramKind: {apiVersion: holdfast.dev/v1alpha1, kind: {{ $kind }}}
  matchConstraints:
    resourceRules:
      - {apiGroups: [rbac.authorization.k8s.io], apiVersions: ["*"], resources: [rolebindings], operations: [DELETE]}
    # Not resourceNames: a request that deletes a whole collection has no name.
    objectSelector:
      matchLabels: {{- include "holdfast.selector" $ | nindent 8 }}
  validations:
    - expression: "!has(namespaceObject.metadata.deletionTimestamp)"
      messageExpression: "'Holdfast needs this RoleBinding until {{ $kind }} ' + params.metadata.name + ' is gone'"
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: holdfast-keep-rights-{{ lower $kind }}
  labels: {{- include "holdfast.labels" $ | nindent 4 }}
spec:
  policyName: holdfast-keep-rights-{{ lower $kind }}
  validationActions: [Deny]
  # The policy runs once for each resource in the RoleBinding's namespace.
  paramRef: {selector: {}, parameterNotFoundAction: Allow}
{{- end }}
{{- end }}
