{{- $name := include "fieldstone.name" . -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-cluster
  labels: {{- include "fieldstone.labels" . | nindent 4 }}
data:
  cluster.yaml: |
    shards:
      {{- range $shard := until (int .Values.shards.count) }}
      {{- $replicas := list }}
      {{- range $replica := until (int $.Values.shards.replicas) }}
      {{- $pod := printf "%s-shard-%d-%d" $name $shard $replica }}
      {{- $replicas = append $replicas (printf "%s.%s-shards.%s.svc.%s:7701" $pod $name $.Release.Namespace $.Values.clusterDomain) }}
      {{- end }}
      - {{ toJson $replicas }}
      {{- end }}
    {{- include "fieldstone.kafka" . | nindent 4 }}
