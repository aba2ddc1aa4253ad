# One node, as it runs inside its own namespaces. Sourced by `cluster`.

run_node() {
  local n=$1 dir=$RUN/node$1 root=$STATE/nodes/node$1/containerd
  hostname "node$n"
  node_mounts
  until_ok ip link show eth0
  ip link set lo up
  ip addr add "172.31.0.1$n/24" dev eth0
  ip link set eth0 up
  ip route add default via "$CONTROL"
  sysctl -qw net.ipv4.ip_forward=1
  node_config
  forget_containers
  daemon "node$n-containerd" containerd --config "$dir/containerd.toml"
  until_ok ctr version
  ctr -n k8s.io images import "$STATE/images/pause.tar" >/dev/null
  until_ok test -e "$RUN/api.ready"
  daemon "node$n-kubelet" kubelet --config "$dir/kubelet.yaml" --kubeconfig "$RUN/pki/node.kubeconfig" \
    --node-ip "172.31.0.1$n" --node-labels "topology.kubernetes.io/zone=zone$n"
  daemon "node$n-proxy" kube-proxy --kubeconfig "$RUN/pki/node.kubeconfig" --conntrack-max-per-core=0 --oom-score-adj=0 \
    --cluster-cidr=10.244.0.0/16
  wait
}

node_mounts() {
  local setting d
  mount -t sysfs sysfs /sys
  private_cgroups
  mount -t tmpfs tmpfs /run
  mkdir -p "$root" "$dir"/{kubelet,log,cni,net.d} /var/lib/{kubelet,cni}
  mount --bind "$dir/kubelet" /var/lib/kubelet
  mount --bind "$dir/log" /var/log
  mount --bind "$dir/cni" /var/lib/cni
  # The kubelet would change these host-wide settings. It sees private copies instead.
  for setting in vm/overcommit_memory=1 kernel/panic=10 kernel/panic_on_oops=1; do
    echo "${setting#*=}" >"$dir/$(basename "${setting%=*}")"
    mount --bind "$dir/$(basename "${setting%=*}")" "/proc/sys/${setting%=*}"
  done
  for d in vm kernel; do mount --rbind -o ro /proc/sys/$d /proc/sys/$d; done
  mount --make-rshared /
}

# The caller's cgroups become the node's roots, so pods stay within the caller's limits.
private_cgroups() {
  local c controllers
  controllers=$(awk -F: '$2 != "" {print $2}' /proc/self/cgroup)
  if [[ -z $controllers ]]; then mount -t cgroup2 cgroup2 /sys/fs/cgroup; return; fi
  umount -R /sys/fs/cgroup 2>/dev/null || true
  mount -t tmpfs tmpfs /sys/fs/cgroup
  for c in $controllers; do
    mkdir "/sys/fs/cgroup/${c#name=}"
    mount -t cgroup -o "$([[ $c == name=* ]] && echo none,)$c" cgroup "/sys/fs/cgroup/${c#name=}"
  done
}

# containerd's store outlives the cluster for the sake of its images. The last run's containers
# are removed with the CRI plugin off, as it would otherwise load them and report them to the kubelet.
forget_containers() {
  [[ -d $root/io.containerd.grpc.v1.cri ]] || return 0
  printf 'version = 2\nroot = "%s"\ndisabled_plugins = ["io.containerd.grpc.v1.cri", "io.containerd.internal.v1.opt"]\n' \
    "$root" >"$dir/no-cri.toml"
  daemon "node$n-cleanup" containerd --config "$dir/no-cri.toml"
  local pid=$!
  until_ok ctr version
  ctr -n k8s.io containers list -q | xargs -r ctr -n k8s.io containers delete
  ctr -n k8s.io leases list -q | xargs -r ctr -n k8s.io leases delete
  kill $pid
  wait $pid || true
  rm -rf "$root/io.containerd.grpc.v1.cri" "$dir"/cni/networks/pods/10.* # their addresses too
}

node_config() {
  cat >"$dir/net.d/10-pods.conflist" <<CNI
{"cniVersion":"1.0.0","name":"pods","plugins":[{"type":"ptp","ipam":{"type":"host-local",
 "ranges":[[{"subnet":"10.244.$n.0/24"}]],"routes":[{"dst":"0.0.0.0/0"}]}}]}
CNI
  cat >"$dir/containerd.toml" <<TOML
version = 2
root = "$root"
[plugins."io.containerd.internal.v1.opt"]
  path = "$dir/opt"
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "localhost/pause:1"
  restrict_oom_score_adj = true # no CAP_SYS_RESOURCE needed
  disable_apparmor = true
  [plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
    runtime_type = "io.containerd.runc.v2"
    options = {BinaryName = "crun"} # half the CPU of runc
  [plugins."io.containerd.grpc.v1.cri".cni]
    bin_dir = "$STATE/conda/lib/cni"
    conf_dir = "$dir/net.d"
TOML
  cat >"$dir/kubelet.yaml" <<YAML
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
clusterDNS: [$CONTROL]
clusterDomain: cluster.local
resolvConf: ""
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
featureGates: {KubeletInUserNamespace: true, KubeletCrashLoopBackOffMax: true}
crashLoopBackOff: {maxContainerRestartPeriod: 2s}
evictionHard: {nodefs.available: "0%", imagefs.available: "0%"}
imageGCHighThresholdPercent: 100
YAML
}
