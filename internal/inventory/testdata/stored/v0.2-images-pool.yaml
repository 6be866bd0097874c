apiVersion: casement.dev/v1alpha1
kind: WindowsPool
metadata:
  name: default
spec:
  images:
    - mcr.microsoft.com/windows/servercore/iis:windowsservercore-ltsc2022
  imagePullTimeout: 2h
