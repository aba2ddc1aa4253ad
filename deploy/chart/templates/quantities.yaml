{{- /* The schema's pattern for a quantity admits some that no Go client can decode, such as 1e1.5. One resource with
such a value would make the list of all of them unreadable. A rule in the schema cannot reach into spec.resources. */}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: holdfast-quantities
  labels: {{- include "holdfast.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [holdfast.dev], apiVersions: ["*"], resources: [databaseclusters], operations: [CREATE, UPDATE]}
  variables:
    - name: bad
      expression: >-
        ([object.spec.storage.size, object.spec.storage.?autoGrow.?limit.orValue(0)]
        + object.spec.?backups.?repositories.orValue([]).map(r, r.?volume.?size.orValue(0))
        + object.spec.?backups.?repositories.orValue([]).map(r, r.?volume.?autoGrow.?limit.orValue(0))
        + object.spec.?resources.?requests.orValue({}).map(name, object.spec.resources.requests[name])
        + object.spec.?resources.?limits.orValue({}).map(name, object.spec.resources.limits[name])
        + object.spec.?pooler.?resources.?requests.orValue({}).map(name, object.spec.pooler.resources.requests[name])
        + object.spec.?pooler.?resources.?limits.orValue({}).map(name, object.spec.pooler.resources.limits[name])
        ).filter(q, !string(q).matches('^[-+]?[0-9.]{1,20}([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$'))
  validations:
    - expression: size(variables.bad) == 0
      messageExpression: string(variables.bad[0]) + ' is not a quantity; write it as in 10Gi, 512Mi or 100m'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: holdfast-quantities
  labels: {{- include "holdfast.labels" . | nindent 4 }}
spec:
  policyName: holdfast-quantities
  validationActions: [Deny]
