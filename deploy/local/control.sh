# The control plane and the services beside it. Sourced by `cluster`.

credentials() {
  local pki=$RUN/pki token
  token=$(openssl rand -hex 24)
  mkdir -m 700 "$pki"
  certificate api "IP:127.0.0.1,IP:$CONTROL,IP:10.96.0.1,DNS:kubernetes.default.svc"
  echo "$token,admin,admin,system:masters" >"$pki/tokens.csv"
  # Loopback is the API server in the control plane's network, and the relay to it on the host.
  kubeconfig 127.0.0.1 "$token" >"$KUBECONFIG"
  kubeconfig "$CONTROL" "$token" >"$pki/node.kubeconfig"
  chmod 600 "$KUBECONFIG"

  certificate s3 "DNS:s3.storage.svc,DNS:s3.storage.svc.cluster.local,IP:$S3,IP:$CONTROL"
  openssl rand -hex 10 | tr -d '\n' >"$pki/s3.id"
  openssl rand -hex 20 | tr -d '\n' >"$pki/s3.secret"
  jq -n --rawfile id "$pki/s3.id" --rawfile secret "$pki/s3.secret" '{identities: [{name: "holdfast",
    credentials: [{accessKey: $id, secretKey: $secret}], actions: ["Admin", "Read", "Write", "List", "Tagging"]}]}' >"$pki/s3.json"
}

# certificate NAME ALT_NAMES: self-signed, so it is its own CA.
certificate() {
  openssl req -x509 -newkey rsa:2048 -nodes -days 365 -subj "/CN=holdfast-local-$1" -addext "subjectAltName=$2" \
    -keyout "$RUN/pki/$1.key" -out "$RUN/pki/$1.crt" 2>/dev/null
}

# kubeconfig ADDRESS TOKEN
kubeconfig() {
  cat <<YAML
apiVersion: v1
kind: Config
current-context: $NAME
contexts: [{name: $NAME, context: {cluster: $NAME, user: $NAME}}]
clusters: [{name: $NAME, cluster: {server: "https://$1:$API_PORT", certificate-authority-data: "$(base64 -w0 "$RUN/pki/api.crt")"}}]
users: [{name: $NAME, user: {token: "$2"}}]
YAML
}

run_control() {
  mount --bind --make-shared "$RUN/volumes" "$RUN/volumes"
  ip link set lo up
  ip link add br0 type bridge
  ip addr add "$CONTROL/24" dev br0
  ip link set br0 up
  sysctl -qw net.ipv4.ip_forward=1
  if simulated; then # Whatever listens here answers for every pod and Service.
    ip route add local 10.244.0.0/16 dev lo
    ip route add local 10.96.0.0/16 dev lo
  fi
  touch "$RUN/network.ready"
  daemon etcd etcd --data-dir "$RUN/etcd" --unsafe-no-fsync
  daemon relay-inner socat "UNIX-LISTEN:$RUN/api.sock,fork,mode=600,backlog=128" "TCP:127.0.0.1:$API_PORT,nodelay"
  run_s3
  wait
}

# The controllers end with the API server, as they would on losing their leases.
run_api() {
  local pki=$RUN/pki controllers=()
  # Only those that Holdfast waits for, with no limit to their rate that a fleet would meet.
  simulated && controllers=(--controllers=statefulset,garbagecollector,pvc-protection,serviceaccount --kube-api-qps=1000 --kube-api-burst=1000)
  daemon apiserver kube-apiserver --etcd-servers=http://127.0.0.1:2379 --advertise-address="$CONTROL" --secure-port="$API_PORT" \
    --tls-cert-file="$pki/api.crt" --tls-private-key-file="$pki/api.key" --token-auth-file="$pki/tokens.csv" \
    --service-account-key-file="$pki/api.key" --service-account-signing-key-file="$pki/api.key" \
    --service-account-issuer=https://kubernetes.default.svc --service-cluster-ip-range=10.96.0.0/16 \
    --authorization-mode=RBAC --kubelet-preferred-address-types=InternalIP --enable-priority-and-fairness=false
  until_ok kubectl get --raw /readyz
  touch "$RUN/api.ready"
  daemon controller-manager kube-controller-manager --kubeconfig="$KUBECONFIG" --leader-elect=false --secure-port=0 \
    --service-account-private-key-file="$pki/api.key" --root-ca-file="$pki/api.crt" "${controllers[@]}"
  if ! simulated; then
    daemon scheduler kube-scheduler --kubeconfig="$KUBECONFIG" --leader-elect=false --secure-port=0
    daemon storage "$STATE/bin/storage" -dir "$RUN/volumes"
  fi
  wait
}

run_dns() {
  printf '.:53 {\n  kubernetes cluster.local in-addr.arpa {\n    kubeconfig %s %s\n  }\n}\n' "$KUBECONFIG" "$NAME" >"$RUN/Corefile"
  exec coredns -conf "$RUN/Corefile"
}

# Only the S3 gateway, which checks keys, listens where pods can reach it.
run_s3() {
  mkdir "$RUN/s3"
  daemon s3 weed -logtostderr server -dir="$RUN/s3" -ip=127.0.0.1 -master.peers=none -master.telemetry=false \
    -master.volumeSizeLimitMB=1024 -volume.max=100 -volume.minFreeSpace=200MiB \
    -filer -filer.localSocket="$RUN/s3/filer.sock" \
    -s3 -s3.ip.bind="$CONTROL" -s3.port=8333 -s3.port.iceberg=0 -s3.iam=false -s3.localSocket="$RUN/s3/s3.sock" \
    -s3.config="$RUN/pki/s3.json" -s3.cert.file="$RUN/pki/s3.crt" -s3.key.file="$RUN/pki/s3.key"
}

# s3 METHOD PATH: a signed request with no body.
s3() {
  enter control -n -- curl -fsS --max-time 5 --noproxy '*' --cacert "$RUN/pki/s3.crt" --aws-sigv4 aws:amz:us-east-1:s3 \
    -H 'x-amz-content-sha256: UNSIGNED-PAYLOAD' -X "$1" "https://$CONTROL:8333/$2" \
    --config <(echo "user = $(<"$RUN/pki/s3.id"):$(<"$RUN/pki/s3.secret")")
}

add_ons() {
  kubectl create -f - >/dev/null <<YAML
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: local, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}
provisioner: holdfast.dev/local
volumeBindingMode: WaitForFirstConsumer
allowVolumeExpansion: true
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: fixed}
provisioner: holdfast.dev/local
volumeBindingMode: WaitForFirstConsumer
allowVolumeExpansion: false
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: sized}
provisioner: holdfast.dev/local
volumeBindingMode: WaitForFirstConsumer
allowVolumeExpansion: true
---
apiVersion: v1
kind: Namespace
metadata: {name: storage}
---
apiVersion: v1
kind: Service
metadata: {name: s3, namespace: storage}
spec: {clusterIP: $S3, ports: [{name: https, port: 8333}]}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: s3, namespace: storage, labels: {kubernetes.io/service-name: s3}}
addressType: IPv4
endpoints: [{addresses: [$CONTROL], conditions: {ready: true}}]
ports: [{name: https, port: 8333}]
YAML
  kubectl -n storage create secret generic s3-credentials --from-file=ca.crt="$RUN/pki/s3.crt" \
    --from-file=AWS_ACCESS_KEY_ID="$RUN/pki/s3.id" --from-file=AWS_SECRET_ACCESS_KEY="$RUN/pki/s3.secret" >/dev/null
  until_ok s3 PUT backups
}
