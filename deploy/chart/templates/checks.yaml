{{- /* What values.schema.json could only refuse with a message that names no remedy. */}}
{{- range $engine, $values := pick .Values "postgres" "mongodb" }}
{{- if regexMatch "[:@][^/]*$" $values.repository }}
{{- fail (printf "%s.repository %q has a tag: remove it, as the worker appends the major version" $engine $values.repository) }}
{{- end }}
{{- end }}

{{- if and .Values.networkPolicy.from (not .Values.networkPolicy.enabled) }}
{{- fail "networkPolicy.from has no effect: set networkPolicy.enabled too" }}
{{- end }}

{{- with .Values.temporal.external }}
{{- $credentials := or .clientCertSecret .apiKeySecret }}
{{- $tls := or $credentials .caSecret .serverName }}
{{- if not .address }}
  {{- if or $tls .plaintext .allowDirectStarts (ne .namespace "default") }}
  {{- fail "temporal.external has settings but no address: set temporal.external.address, or remove them to use the embedded server" }}
  {{- else if gt (int $.Values.worker.replicas) 1 }}
  {{- fail "the embedded Temporal serves one worker: set temporal.external.address, or worker.replicas to 1" }}
  {{- end }}
{{- else if not (regexMatch "^[^/\\s]+:[0-9]+$" .address) }}
  {{- fail (printf "temporal.external.address %q is not HOST:PORT, as in temporal.example.com:7233" .address) }}
{{- else if and .plaintext $tls }}
  {{- fail "temporal.external.plaintext turns TLS off: remove it, or remove clientCertSecret, apiKeySecret, caSecret and serverName" }}
{{- else if not (or .plaintext $credentials) }}
  {{- fail "temporal.external has no credentials: set clientCertSecret or apiKeySecret, or plaintext if a service mesh guards the server" }}
{{- end }}
{{- end }}
