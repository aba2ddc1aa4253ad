apiVersion: v2
name: holdfast
description: PostgreSQL and MongoDB on Kubernetes, with each operation a Temporal workflow
type: application
version: 0.1.0
appVersion: dev
kubeVersion: ">=1.30.0-0" # ValidatingAdmissionPolicy
