{{/* Short enough that "-shard-255" leaves a StatefulSet's name within its 52 characters. */}}
{{- define "fieldstone.name" -}}
{{- if gt (len .Release.Name) 42 }}{{ fail "the release's name may have at most 42 characters" }}{{ end }}
{{- .Release.Name }}
{{- end }}

{{- define "fieldstone.selector" -}}
app.kubernetes.io/name: fieldstone
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "fieldstone.brokerSelector" -}}
{{ include "fieldstone.selector" . }}
app.kubernetes.io/component: broker
{{- end }}

{{- define "fieldstone.shardSelector" -}}
{{ include "fieldstone.selector" . }}
app.kubernetes.io/component: shard
{{- end }}

{{- define "fieldstone.labels" -}}
{{ include "fieldstone.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* The cluster file's kafka section, or nothing. */}}
{{- define "fieldstone.kafka" -}}
{{- with .Values.kafka }}
{{- range $name, $value := .client }}
{{- if and (regexMatch "(password|secret|key\\.pem)$" $name) (not (contains "${" (toString $value))) }}
{{- fail (printf "kafka.client.%s would be stored in a ConfigMap: put it in the Secret that kafka.envSecret names, and write ${KEY} here" $name) }}
{{- end }}
{{- end }}
{{- if .bootstrapServers -}}
kafka:
  prefix: {{ .prefix | default (printf "%s-%s" $.Release.Namespace $.Release.Name) | quote }}
  replication_factor: {{ int .replicationFactor }}
  client: {{ merge (dict "bootstrap.servers" .bootstrapServers) .client | toJson }}
  topic: {{ toJson .topic }}
{{- else if gt (int $.Values.shards.replicas) 1 }}
{{- fail "replicas need Kafka: set kafka.bootstrapServers, or shards.replicas=1" }}
{{- end }}
{{- end }}
{{- end }}

{{/* What all pods have in common. Takes the root, the component's values and its pods' labels. */}}
{{- define "fieldstone.pod" -}}
automountServiceAccountToken: false
enableServiceLinks: false
terminationGracePeriodSeconds: 60
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
imagePullSecrets: {{ toJson .root.Values.image.pullSecrets }}
nodeSelector: {{ toJson .values.nodeSelector }}
tolerations: {{ toJson .values.tolerations }}
{{- $peers := dict "matchLabels" (fromYaml .labels) }}
{{- $node := dict "labelSelector" $peers "topologyKey" "kubernetes.io/hostname" }}
affinity:
  podAntiAffinity:
    {{- if eq .values.antiAffinity "required" }}
    requiredDuringSchedulingIgnoredDuringExecution:
      - {{ toJson $node }}
    {{- end }}
    preferredDuringSchedulingIgnoredDuringExecution:
      {{- if eq .values.antiAffinity "preferred" }}
      - weight: 100
        podAffinityTerm: {{ toJson $node }}
      {{- end }}
      - weight: 50
        podAffinityTerm: {{ dict "labelSelector" $peers "topologyKey" "topology.kubernetes.io/zone" | toJson }}
{{- end }}

{{/* What all containers have in common. Takes the root, the component's values and its port. */}}
{{- define "fieldstone.container" -}}
{{- $image := .root.Values.image -}}
image: {{ printf "%s:%s" $image.repository ($image.tag | default .root.Chart.AppVersion) | quote }}
imagePullPolicy: {{ $image.pullPolicy }}
resources: {{ toJson .values.resources }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
# A shard recovers before it listens. A replica that rebuilds or lags is alive but not ready.
startupProbe:
  tcpSocket: {port: {{ .port }}}
  periodSeconds: 2
  failureThreshold: 1800
livenessProbe:
  tcpSocket: {port: {{ .port }}}
  periodSeconds: 10
  failureThreshold: 6
readinessProbe:
  httpGet: {port: 7790, path: /healthz}
  periodSeconds: 5
  timeoutSeconds: 3
{{- end }}

{{/*
The arguments of every server: mutual TLS, metrics, and a port for probes, which speak no TLS.
[::] listens on IPv4 and IPv6, or on whichever the pod has.
*/}}
{{- define "fieldstone.nodeArgs" -}}
- --node-cert=/etc/fieldstone-node/tls.crt
- --node-key=/etc/fieldstone-node/tls.key
- --node-ca=/etc/fieldstone-node/ca.crt
- --metrics=[::]:7781
- --metrics-keys=/etc/fieldstone-metrics/keys
- --health=[::]:7790
{{- end }}

{{/* The NetworkPolicy rule that lets Prometheus in. */}}
{{- define "fieldstone.scrapers" -}}
- from:
    - podSelector:
        matchLabels: {fieldstone-scraper: {{ quote .Release.Name }}}
    {{- range .Values.networkPolicy.scrapers }}
    - {{ toJson . }}
    {{- end }}
  ports: [{port: 7781}]
{{- end }}

{{/* A volume of a Secret. Takes the root, the volume's name and a Secret's, which may be empty. */}}
{{- define "fieldstone.secretVolume" -}}
- name: {{ .name }}
  secret:
    secretName: {{ .given | default (printf "%s-%s" (include "fieldstone.name" .root) .name) | quote }}
    defaultMode: 288 # That is 0440.
{{- end }}
