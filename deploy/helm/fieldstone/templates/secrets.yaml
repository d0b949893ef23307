{{- /*
What `security` leaves empty is made at installation, and kept by upgrades. These Secrets are hooks
and not part of the release's manifest, which `helm rollback` would restore, revoked keys included.
*/ -}}
{{- $name := include "fieldstone.name" . }}
{{- $namespace := .Release.Namespace }}
{{- $domain := printf "%s.svc.%s" $namespace .Values.clusterDomain }}
{{- $secrets := dict }}

{{- $hosts := dict }}
{{- if not .Values.security.tlsSecret }}
{{- $names := list }}
{{- range list $name (print $name "-brokers") }}
{{- $names = concat $names (list . (printf "%s.%s" . $namespace) (printf "%s.%s.svc" . $namespace) (printf "%s.%s" . $domain)) }}
{{- end }}
{{- $_ := set $hosts "tls" $names }}
{{- end }}
{{- if not .Values.security.nodeSecret }}
{{- $_ := set $hosts "node-tls" (list (printf "*.%s-shards.%s" $name $domain)) }}
{{- end }}
{{- range $suffix, $names := $hosts }}
{{- $data := (lookup "v1" "Secret" $namespace (printf "%s-%s" $name $suffix)).data }}
{{- if not $data }}
{{- $authority := genCA (printf "Fieldstone %s authority" $suffix) 3650 }}
{{- /* This machine's own names are for `kubectl port-forward`. */}}
{{- $pair := genSignedCert "Fieldstone" (list "127.0.0.1" "::1") (append $names "localhost") 3650 $authority }}
{{- $data = dict "ca.crt" (b64enc $authority.Cert) "tls.crt" (b64enc $pair.Cert) "tls.key" (b64enc $pair.Key) }}
{{- end }}
{{- $_ := set $secrets $suffix $data }}
{{- end }}

{{- $admin := dict "file" "keys" "holder" "admin" "scope" "admin" "given" .Values.security.keysSecret }}
{{- $metrics := dict "file" "metrics-keys" "holder" "metrics" "scope" "read" "given" .Values.security.metricsKeysSecret }}
{{- range list $admin $metrics }}
{{- if not .given }}
{{- $file := (lookup "v1" "Secret" $namespace (printf "%s-%s" $name .file)).data }}
{{- $held := (lookup "v1" "Secret" $namespace (printf "%s-%s-key" $name .holder)).data }}
{{- if not $file }}
{{- $key := print "fsk_" (randAlphaNum 43) }}
{{- $file = dict "keys" (printf "name=%s scope=%s sha256=%s\n" .holder .scope (sha256sum $key) | b64enc) }}
{{- $held = dict "key" (b64enc $key) }}
{{- end }}
{{- $_ := set $secrets .file $file }}
{{- if $held }}{{ $_ := set $secrets (print .holder "-key") $held }}{{ end }}
{{- end }}
{{- end }}

{{- /* So that Prometheus need not mount a Secret that holds a private key. */}}
{{- with get $secrets "metrics-key" }}
{{- $authorities := "" }}
{{- range keys $hosts | sortAlpha }}
{{- $authorities = print $authorities (get (get $secrets .) "ca.crt" | b64dec) }}
{{- end }}
{{- $_ := set . "ca.crt" (b64enc $authorities) }}
{{- end }}

{{- /*
A hook replaces its Secret, so it is rendered only if that is missing or must change. An upgrade
would delete one that the previous manifest holds, unless it has the annotation "keep".
*/}}
{{- range $suffix, $data := $secrets }}
{{- $live := lookup "v1" "Secret" $namespace (printf "%s-%s" $name $suffix) }}
{{- $kept := eq (dig "metadata" "annotations" "helm.sh/resource-policy" "" $live) "keep" }}
{{- if or (not (deepEqual $live.data $data)) (and $.Release.IsUpgrade (not $kept)) }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}-{{ $suffix }}
  labels: {{- include "fieldstone.labels" $ | nindent 4 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/resource-policy: keep
type: {{ $live.type | default "Opaque" }}
data: {{ toJson $data }}
{{- end }}
{{- end }}
