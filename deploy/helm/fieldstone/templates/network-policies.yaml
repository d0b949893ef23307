{{- if .Values.networkPolicy.enabled }}
{{- $name := include "fieldstone.name" . -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}-shards
  labels: {{- include "fieldstone.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "fieldstone.shardSelector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {{- include "fieldstone.brokerSelector" . | nindent 14 }}
      ports: [{port: 7701}]
    {{- include "fieldstone.scrapers" . | nindent 4 }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}-broker
  labels: {{- include "fieldstone.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "fieldstone.brokerSelector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {fieldstone-client: {{ quote .Release.Name }}}
        {{- range .Values.networkPolicy.clients }}
        - {{ toJson . }}
        {{- end }}
      ports: [{port: 7700}, {port: 7780}]
    {{- include "fieldstone.scrapers" . | nindent 4 }}
{{- end }}
