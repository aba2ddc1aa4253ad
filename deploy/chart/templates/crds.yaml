{{- /* Templates, because Helm never upgrades what is in crds/. Kept on uninstall, which would otherwise delete every database. */}}
{{- range $path, $_ := .Files.Glob "files/crds/*.yaml" }}
{{- $keep := dict "metadata" (dict "annotations" (dict "helm.sh/resource-policy" "keep")) }}
---
{{ mergeOverwrite ($.Files.Get $path | fromYaml) $keep | toYaml }}
{{- end }}
