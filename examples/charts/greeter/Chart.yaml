apiVersion: v1
name: greeter
version: 0.1.0
description: Serves one page, or runs a job that finishes.
