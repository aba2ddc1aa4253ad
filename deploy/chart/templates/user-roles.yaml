{{- /* Kubernetes adds view's rules to edit, and edit's to admin. No user may write a status: the workers trust it. */ -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: holdfast-view
  labels: {{- include "holdfast.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - {apiGroups: [holdfast.dev], resources: [databaseclusters, backups, databases, databaseusers, rollouts], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: holdfast-edit
  labels: {{- include "holdfast.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - {apiGroups: [holdfast.dev], resources: [databaseclusters, backups, databases, databaseusers, rollouts], verbs: [get, list, watch, create, update, patch, delete, deletecollection]}
