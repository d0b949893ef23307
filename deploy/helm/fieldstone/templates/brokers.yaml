{{- $name := include "fieldstone.name" . -}}
{{- $values := .Values.brokers -}}
{{- $labels := include "fieldstone.brokerSelector" . -}}
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- include "fieldstone.labels" . | nindent 4 }}
spec:
  ipFamilyPolicy: PreferDualStack
  selector: {{- $labels | nindent 4 }}
  ports:
    - {name: grpc, port: 7700}
    - {name: http, port: 7780, appProtocol: https}
---
# Resolves to every ready broker, so that a gRPC client can balance its calls over them.
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-brokers
  labels: {{- include "fieldstone.labels" . | nindent 4 }}
spec:
  clusterIP: None
  selector: {{- $labels | nindent 4 }}
  ports:
    - {name: grpc, port: 7700}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}-broker
  labels: {{- include "fieldstone.labels" . | nindent 4 }}
spec:
  replicas: {{ $values.replicas }}
  strategy:
    {{- /* With one broker to a node, there may be no node for one more. */}}
    rollingUpdate: {maxUnavailable: {{ eq $values.antiAffinity "required" | ternary 1 0 }}, maxSurge: 1}
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
      annotations:
        # A ConfigMap reaches running pods only after a minute or so. Replacing them means that all
        # know of new shards once `helm upgrade --wait` returns.
        fieldstone-shards: {{ .Values.shards.count | quote }}
    spec:
      {{- include "fieldstone.pod" (dict "root" . "values" $values "labels" $labels) | nindent 6 }}
      containers:
        - name: broker
          {{- include "fieldstone.container" (dict "root" . "values" $values "port" 7700) | nindent 10 }}
          args:
            - broker
            - --cluster=/etc/fieldstone/cluster.yaml
            - --listen=[::]:7700
            - --http=[::]:7780
            - --http-host={{ $name }}
            - --http-host={{ $name }}.{{ .Release.Namespace }}
            - --http-host={{ $name }}.{{ .Release.Namespace }}.svc
            - --http-host={{ $name }}.{{ .Release.Namespace }}.svc.{{ .Values.clusterDomain }}
            - --tls-cert=/etc/fieldstone-tls/tls.crt
            - --tls-key=/etc/fieldstone-tls/tls.key
            - --keys=/etc/fieldstone-keys/keys
            {{- if not (contains "--drain-delay" (join " " $values.extraArgs)) }}
            # Time for the Service to stop sending it new connections.
            - --drain-delay=5s
            {{- end }}
            {{- include "fieldstone.nodeArgs" $ | nindent 12 }}
            {{- range $values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            - {name: grpc, containerPort: 7700}
            - {name: http, containerPort: 7780}
            - {name: metrics, containerPort: 7781}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: cluster, mountPath: /etc/fieldstone, readOnly: true}
            - {name: tls, mountPath: /etc/fieldstone-tls, readOnly: true}
            - {name: keys, mountPath: /etc/fieldstone-keys, readOnly: true}
            - {name: node-tls, mountPath: /etc/fieldstone-node, readOnly: true}
            - {name: metrics-keys, mountPath: /etc/fieldstone-metrics, readOnly: true}
      volumes:
        - name: tmp
          emptyDir: {}
        - name: cluster
          configMap: {name: {{ $name }}-cluster}
        {{- include "fieldstone.secretVolume" (dict "root" $ "name" "tls" "given" $.Values.security.tlsSecret) | nindent 8 }}
        {{- include "fieldstone.secretVolume" (dict "root" $ "name" "keys" "given" $.Values.security.keysSecret) | nindent 8 }}
        {{- include "fieldstone.secretVolume" (dict "root" $ "name" "node-tls" "given" $.Values.security.nodeSecret) | nindent 8 }}
        {{- include "fieldstone.secretVolume" (dict "root" $ "name" "metrics-keys" "given" $.Values.security.metricsKeysSecret) | nindent 8 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}-broker
  labels: {{- include "fieldstone.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- $labels | nindent 6 }}
