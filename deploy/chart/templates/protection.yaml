apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: holdfast-protected
  labels: {{- include "holdfast.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [holdfast.dev], apiVersions: ["*"], resources: [databaseclusters], operations: [DELETE]}
  validations:
    # Refusing in a namespace that is being deleted would save nothing, and leave the namespace stuck.
    - expression: >-
        !oldObject.?spec.?deletion.?protected.orValue(false) || has(namespaceObject.metadata.deletionTimestamp)
      messageExpression: >-
        'cluster ' + oldObject.metadata.name + ' is protected from deletion: set spec.deletion.protected to false first'
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: holdfast-protected
  labels: {{- include "holdfast.labels" . | nindent 4 }}
spec:
  policyName: holdfast-protected
  validationActions: [Deny]
