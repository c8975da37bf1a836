apiVersion: v2
name: skiperator
description: Turns Application, SKIPJob and Routing resources into hardened workloads
type: application
version: 0.1.0
appVersion: 0.1.0
