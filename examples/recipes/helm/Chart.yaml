apiVersion: v2
name: rbac-probe
description: RBAC smoke tests for an operator's chart. Use it as a subchart, or copy its templates
version: 0.1.0
