{{- if not .Values.temporal.external.address }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: holdfast
  namespace: {{ .Release.Namespace }}
  labels: {{- include "holdfast.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.worker.replicas }}
  serviceName: holdfast
  # Under the default policy, an upgrade never replaces a pod that is not ready.
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- include "holdfast.selector" . | nindent 6 }}
  template:
    metadata: {{- include "holdfast.podMetadata" . | nindent 6 }}
    spec:
      {{- include "holdfast.podSettings" . | nindent 6 }}
      containers:
        {{- include "holdfast.workerContainer" . | nindent 8 }}
            - {name: HOLDFAST_ALLOW_DIRECT_STARTS, value: "true"}
            - {name: TEMPORAL_ADDRESS, value: "127.0.0.1:7233"}
        # Whoever reaches Temporal acts with the worker's rights, so the only way in is a port-forward.
        - name: temporal
          image: {{ .Values.temporal.image | quote }}
          imagePullPolicy: {{ .Values.imagePullPolicy }}
          command: [temporal]
          args:
            - server
            - start-dev
            - --ip=127.0.0.1
            - --port=7233
            - --ui-ip=127.0.0.1
            - --ui-port=8233
            - --db-filename=/data/temporal.db
            - --sqlite-pragma=journal_mode=WAL
            - --dynamic-config-value=frontend.enableServerVersionCheck=false
            # Its one shard would otherwise hand out tasks 20 times a second, which makes each step of an operation take 0.1 s.
            - --dynamic-config-value=history.transferProcessorMaxPollRPS=1000
          env:
            - {name: HOME, value: /tmp}
            - {name: USER, value: temporal} # the server does not start if it finds no name for its user ID
          # The server has no flag for retention. As a probe, this is repeated until the server answers, and then no more.
          startupProbe:
            exec:
              command: [temporal, operator, namespace, update, --address=127.0.0.1:7233, --namespace=default, {{ printf "--retention=%s" .Values.temporal.retention | quote }}]
            periodSeconds: 1
            timeoutSeconds: 10
            failureThreshold: 120
          resources: {{- toYaml .Values.temporal.resources | nindent 12 }}
          securityContext: {{- include "holdfast.containerSecurity" . | nindent 12 }}
          volumeMounts:
            - {name: temporal, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata:
        name: temporal
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.temporal.storage.className }}
        storageClassName: {{ . | quote }}
        {{- end }}
        resources:
          requests: {storage: {{ .Values.temporal.storage.size | quote }}}
{{- end }}
