apiVersion: casement.dev/v1alpha1
kind: WindowsPool
metadata:
  name: blue
spec:
  host:
    files:
      - {path: 'C:\app\empty.txt', content: "", live: true}
      - {path: 'C:\app\licence.key', secretKeyRef: {name: app, key: licence}}
      - {path: 'C:\app\app.json', configMapKeyRef: {name: app, key: app.json}}
      - path: 'C:\app\setup.msi'
        url: https://downloads.example.com/setup.msi
        sha256: 9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08
    registryValues:
      - {key: 'HKLM\SOFTWARE\Contoso', name: Level, type: DWord, value: "0xffffffff", live: true}
      - {key: 'HKLM\SOFTWARE\Contoso', name: Servers, type: MultiString, values: [a, b]}
    features: [Microsoft-Hyper-V]
status: {observedGeneration: 1, hosts: 0, updated: 0, unavailable: 0, failed: 0}
