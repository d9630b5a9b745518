# yaml-language-server: $schema=../../config.schema.json
name: throwaway
groups: [etcd-handover-throwaway]
preset: systemd
