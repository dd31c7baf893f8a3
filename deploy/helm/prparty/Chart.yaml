apiVersion: v2
name: prparty
description: A self-hosted code reviewer
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0" # gRPC probes
