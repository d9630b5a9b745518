# kubeadm's own config. ${API_ENDPOINT} is filled in with the balancer's address.
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: v1.34.3 # The version of the image's kubeadm.
controlPlaneEndpoint: ${API_ENDPOINT}
networking:
  podSubnet: 10.244.0.0/16
apiServer:
  extraArgs:
    # An API server that is told to stop goes on serving until its clients have moved.
    - { name: shutdown-delay-duration, value: 6s }
    - { name: shutdown-watch-termination-grace-period, value: 2s }
