{{- $name := include "fieldstone.name" . -}}
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-shards
  labels: {{- include "fieldstone.labels" . | nindent 4 }}
spec:
  clusterIP: None
  # Brokers judge replicas themselves. While Kafka is down none is ready, and all are searched.
  publishNotReadyAddresses: true
  selector: {{- include "fieldstone.shardSelector" . | nindent 4 }}
  ports:
    - {name: grpc, port: 7701}
{{- $values := .Values.shards }}
{{- $kafka := .Values.kafka }}
{{- /*
Under Parallel, a rollout stops the last pod whether or not the others are ready. Without Kafka a
shard has one pod, and Parallel lets a rollback replace it even if it is not ready.
*/}}
{{- $policy := empty $kafka.bootstrapServers | ternary "Parallel" "OrderedReady" }}
{{- range $shard := until (int $values.count) }}
{{- with lookup "apps/v1" "StatefulSet" $.Release.Namespace (printf "%s-shard-%d" $name $shard) }}
{{- if and $kafka.bootstrapServers (ne .spec.podManagementPolicy $policy) }}
{{- fail (printf "the StatefulSet %s has podManagementPolicy %s, which cannot be changed in place. Run this, which leaves the pods running, and upgrade again: kubectl delete statefulset --namespace %s --cascade=orphan --selector app.kubernetes.io/name=fieldstone,app.kubernetes.io/instance=%s" .metadata.name .spec.podManagementPolicy $.Release.Namespace $name) }}
{{- end }}
{{- end }}
{{- $labels := printf "%s\nfieldstone-shard: \"%d\"" (include "fieldstone.shardSelector" $) $shard }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}-shard-{{ $shard }}
  labels: {{- include "fieldstone.labels" $ | nindent 4 }}
spec:
  serviceName: {{ $name }}-shards
  replicas: {{ $values.replicas }}
  podManagementPolicy: {{ $policy }}
  # Time for every broker to find a restarted replica before the next one stops.
  minReadySeconds: 40
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
      annotations:
        # Replicas read the Kafka settings only when they start.
        checksum/kafka: {{ include "fieldstone.kafka" $ | sha256sum | quote }}
    spec:
      {{- include "fieldstone.pod" (dict "root" $ "values" $values "labels" $labels) | nindent 6 }}
      containers:
        - name: shard
          {{- include "fieldstone.container" (dict "root" $ "values" $values "port" 7701) | nindent 10 }}
          args:
            - shard
            - --data=/data
            - --cluster=/etc/fieldstone/cluster.yaml
            - --shard-number={{ $shard }}
            - --listen=[::]:7701
            {{- include "fieldstone.nodeArgs" $ | nindent 12 }}
            - --memory={{ $values.memory }}
            {{- range $values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            - {name: grpc, containerPort: 7701}
            - {name: metrics, containerPort: 7781}
          {{- with $kafka.envSecret }}
          envFrom:
            - secretRef: {name: {{ quote . }}}
          {{- end }}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
            - {name: cluster, mountPath: /etc/fieldstone, readOnly: true}
            - {name: node-tls, mountPath: /etc/fieldstone-node, readOnly: true}
            - {name: metrics-keys, mountPath: /etc/fieldstone-metrics, readOnly: true}
            {{- if $kafka.filesSecret }}
            - {name: kafka, mountPath: /etc/fieldstone-kafka, readOnly: true}
            {{- end }}
      volumes:
        - name: tmp
          emptyDir: {}
        - name: cluster
          configMap: {name: {{ $name }}-cluster}
        {{- include "fieldstone.secretVolume" (dict "root" $ "name" "node-tls" "given" $.Values.security.nodeSecret) | nindent 8 }}
        {{- include "fieldstone.secretVolume" (dict "root" $ "name" "metrics-keys" "given" $.Values.security.metricsKeysSecret) | nindent 8 }}
        {{- with $kafka.filesSecret }}
        - name: kafka
          secret: {secretName: {{ quote . }}}
        {{- end }}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $values.storage.className }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ quote $values.storage.size }}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}-shard-{{ $shard }}
  labels: {{- include "fieldstone.labels" $ | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- $labels | nindent 6 }}
{{- end }}
