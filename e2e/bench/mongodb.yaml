# A replica set as one would write it by hand: no TLS, no logins, and nothing managing it.
apiVersion: v1
kind: Service
metadata: {name: floor}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app: floor}
  ports: [{port: 27017}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: floor}
spec:
  replicas: 3
  serviceName: floor
  podManagementPolicy: Parallel
  selector: {matchLabels: {app: floor}}
  template:
    metadata: {labels: {app: floor}}
    spec:
      terminationGracePeriodSeconds: 1
      securityContext: {fsGroup: 999}
      topologySpreadConstraints:
        - {maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {app: floor}}}
      containers:
        - name: mongod
          image: localhost/holdfast-mongodb:8.0
          args: [mongod, --replSet=floor, --dbpath=/data, --bind_ip_all]
          volumeMounts: [{name: data, mountPath: /data}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
