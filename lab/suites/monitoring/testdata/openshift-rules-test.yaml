# A node with one idle core and one half busy, and a pod of two containers that two kube-state-metrics pods report.
rule_files: [../../../../deploy/helm/files/openshift-rules.yaml]
tests:
  - interval: 30s
    input_series:
      - {series: 'windows_cpu_time_total{instance="win-1",core="0,0",mode="idle"}', values: 0+30x20}
      - {series: 'windows_cpu_time_total{instance="win-1",core="0,1",mode="idle"}', values: 0+15x20}
      - {series: 'windows_cpu_time_total{instance="win-1",core="0,1",mode="user"}', values: 0+15x20}
      - {series: 'windows_cpu_info{instance="win-1"}', values: 1+0x20}
      - {series: 'windows_memory_available_bytes{instance="win-1"}', values: 300+0x20}
      - {series: 'windows_memory_physical_total_bytes{instance="win-1"}', values: 800+0x20}
      - {series: 'windows_logical_disk_size_bytes{instance="win-1"}', values: 9000+0x20}
      - {series: 'windows_logical_disk_free_bytes{instance="win-1"}', values: 7000+0x20}
      - {series: 'windows_net_bytes_received_total{instance="win-1"}', values: 0+300x20}
      - {series: 'windows_net_bytes_sent_total{instance="win-1"}', values: 0+600x20}
      - {series: 'windows_container_cpu_usage_seconds_total{instance="win-1",container_id="a"}', values: 0+15x20}
      - {series: 'windows_container_cpu_usage_seconds_total{instance="win-1",container_id="b"}', values: 0+30x20}
      - {series: 'windows_container_memory_usage_private_working_set_bytes{instance="win-1",container_id="a",container="app"}', values: 40+0x20}
      - {series: 'windows_container_memory_usage_private_working_set_bytes{instance="win-1",container_id="b",container="side"}', values: 2+0x20}
      - {series: 'windows_container_network_receive_bytes_total{instance="win-1",container_id="a"}', values: 0+90x20}
      - {series: 'windows_container_network_transmit_bytes_total{instance="win-1",container_id="a"}', values: 0+120x20}
      - {series: 'kube_pod_container_info{instance="old",container_id="a",namespace="shop",pod="web"}', values: 1+0x20}
      - {series: 'kube_pod_container_info{instance="new",container_id="a",namespace="shop",pod="web"}', values: 1+0x20}
      - {series: 'kube_pod_container_info{instance="new",container_id="b",namespace="shop",pod="web"}', values: 1+0x20}
      - {series: 'kube_pod_container_info{instance="new",namespace="shop",pod="pending-1"}', values: 1+0x20}
      - {series: 'kube_pod_container_info{instance="new",namespace="shop",pod="pending-2"}', values: 1+0x20}
    promql_expr_test:
      - expr: '{__name__=~"(instance:)?node_.*"}'
        eval_time: 10m
        exp_samples:
          - {labels: 'instance:node_cpu_utilisation:rate1m{instance="win-1"}', value: 0.25}
          - {labels: 'instance:node_cpu:rate:sum{instance="win-1"}', value: 0.5}
          - {labels: 'node_cpu_info{instance="win-1"}', value: 1}
          - {labels: 'node_memory_MemAvailable_bytes{instance="win-1"}', value: 300}
          - {labels: 'node_memory_MemTotal_bytes{instance="win-1"}', value: 800}
          - {labels: 'node_filesystem_size_bytes{instance="win-1"}', value: 9000}
          - {labels: 'node_filesystem_avail_bytes{instance="win-1"}', value: 7000}
          - {labels: 'node_filesystem_free_bytes{instance="win-1"}', value: 7000}
          - {labels: 'node_network_receive_bytes_total{instance="win-1"}', value: 10}
          - {labels: 'node_network_transmit_bytes_total{instance="win-1"}', value: 20}
      - expr: '{__name__=~"(pod|container).*"}'
        eval_time: 10m
        exp_samples:
          - {labels: 'pod:container_cpu_usage:sum{namespace="shop",pod="web"}', value: 1.5}
          - {labels: 'container_memory_working_set_bytes{instance="win-1",namespace="shop",pod="web"}', value: 42}
          - {labels: 'pod_interface_network:container_network_receive_bytes:irate5m{namespace="shop",pod="web"}', value: 3}
          - {labels: 'pod_interface_network:container_network_transmit_bytes_total:irate5m{namespace="shop",pod="web"}', value: 4}
