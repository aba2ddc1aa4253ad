{{- /* The workers update clusters for a Rollout. So whoever starts or steers one must be allowed to update them too. */}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: holdfast-rollout-rights
  labels: {{- include "holdfast.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [holdfast.dev], apiVersions: ["*"], resources: [rollouts], operations: [CREATE, UPDATE]}
  matchConditions:
    # The spec cannot change, and the workers change only the finalizers.
    - name: starts-or-steers
      expression: oldObject == null || object.metadata.?annotations.orValue({}) != oldObject.metadata.?annotations.orValue({})
  variables:
    - name: everywhere
      expression: object.spec.?allNamespaces.orValue(false)
  validations:
    - expression: >-
        authorizer.group('holdfast.dev').resource('databaseclusters').namespace(variables.everywhere ? '' : request.namespace).check('patch').allowed()
      messageExpression: >-
        'this rollout needs the right to patch databaseclusters in ' + (variables.everywhere ? 'every namespace' : 'namespace ' + request.namespace)
      reason: Forbidden
    - expression: "!variables.everywhere || oldObject != null || request.namespace == '{{ .Release.Namespace }}'"
      message: a Rollout of all namespaces must be in Holdfast's own, {{ .Release.Namespace }}
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: holdfast-rollout-rights
  labels: {{- include "holdfast.labels" . | nindent 4 }}
spec:
  policyName: holdfast-rollout-rights
  validationActions: [Deny]
