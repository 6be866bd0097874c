apiVersion: casement.dev/v1alpha1
kind: WindowsHost
metadata:
  name: win-6.example.com
spec:
  address: win-6.example.com
status:
  sshKeys: [private-key.pem, dmz.pem]
