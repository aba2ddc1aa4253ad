{{- /* What a worker's pod has with either kind of Temporal. */}}

{{- define "holdfast.podMetadata" -}}
labels: {{- include "holdfast.labels" . | nindent 2 }}
annotations:
  kubectl.kubernetes.io/default-container: worker
  {{- with .Values.podAnnotations }}{{ toYaml . | nindent 2 }}{{ end }}
{{- end }}

{{- define "holdfast.podSettings" -}}
serviceAccountName: holdfast
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
{{- range $field, $value := pick .Values "imagePullSecrets" "nodeSelector" "tolerations" "priorityClassName" }}
{{- if $value }}
{{ $field }}: {{ toJson $value }}
{{- end }}
{{- end }}
{{- end }}

{{- /* It ends with env, so that the caller can add Temporal's variables. */}}
{{- define "holdfast.workerContainer" -}}
- name: worker
  image: {{ .Values.worker.image | quote }}
  imagePullPolicy: {{ .Values.imagePullPolicy }}
  args: [worker]
  ports:
    - {name: http, containerPort: 8081}
  livenessProbe:
    httpGet: {path: /livez, port: http}
    timeoutSeconds: 5
    failureThreshold: 6
  readinessProbe:
    httpGet: {path: /readyz, port: http}
    periodSeconds: 1
    timeoutSeconds: 3
  resources: {{- toYaml .Values.worker.resources | nindent 4 }}
  securityContext: {{- include "holdfast.containerSecurity" . | nindent 4 }}
  env:
    - {name: HOLDFAST_WORKER_IMAGE, value: {{ .Values.worker.image | quote }}}
    - {name: HOLDFAST_POSTGRES_IMAGE, value: {{ .Values.postgres.repository | quote }}}
    - {name: HOLDFAST_MONGODB_IMAGE, value: {{ .Values.mongodb.repository | quote }}}
    - {name: HOLDFAST_POOLER_IMAGE, value: {{ .Values.pooler.image | quote }}}
    - {name: HOLDFAST_HOME_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
    - {name: HOLDFAST_LOG_LEVEL, value: {{ .Values.worker.logLevel }}}
    {{- with .Values.namespaces }}
    - {name: HOLDFAST_NAMESPACES, value: {{ join "," . | quote }}}
    {{- end }}
{{- end }}
