# yaml-language-server: $schema=../config.schema.json
# Dedicated etcd nodes under systemd, with TLS, listening only on the node's own address.
groups: [etcd]
preset: systemd
clusters:
  - name: main
    scheme: https
    listen: address
    ca: /etc/etcd/pki/ca.pem
    cert: /etc/etcd/pki/client.pem
    key: /etc/etcd/pki/client-key.pem
