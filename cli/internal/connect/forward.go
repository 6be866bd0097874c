package connect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/spdy"
	"k8s.io/streaming/pkg/httpstream"

	"github.com/casement-project/casement/internal/operate"
)

// watcherPods also returns pods that are not ready: without NATS a watcher can still answer most calls.
func (k *cluster) watcherPods(ctx context.Context, namespace string) ([]route, error) {
	pods, err := k.client.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{LabelSelector: operate.PodSelector})
	if err != nil {
		return nil, err
	}
	var routes []route
	for _, pod := range pods.Items {
		if pod.Status.Phase == corev1.PodRunning && pod.DeletionTimestamp == nil {
			routes = append(routes, route{"pod " + pod.Name, func(ctx context.Context) (string, error) { return k.forward(ctx, &pod) }})
		}
	}
	return routes, nil
}

func adminPort(pod *corev1.Pod) int32 {
	for _, container := range pod.Spec.Containers {
		for _, port := range container.Ports {
			if port.Name == operate.PortName {
				return port.ContainerPort
			}
		}
	}
	return operate.Port
}

// forward returns a loopback address that leads to the pod until ctx ends.
func (k *cluster) forward(ctx context.Context, pod *corev1.Pod) (string, error) {
	dialer, err := k.dialer(pod)
	if err != nil {
		return "", err
	}
	ready, ended := make(chan struct{}), make(chan error, 1)
	forwarder, err := portforward.NewOnAddressesForStreamingWithContext(ctx, dialer,
		[]string{"127.0.0.1"}, []string{fmt.Sprintf("0:%d", adminPort(pod))}, ready, io.Discard, io.Discard)
	if err != nil {
		return "", err
	}
	go func() { ended <- forwarder.ForwardPorts() }()
	select {
	case err := <-ended:
		return "", cmp.Or(err, errors.New("the port-forward has ended"))
	case <-ready:
	}
	ports, err := forwarder.GetPorts()
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("127.0.0.1:%d", ports[0].Local), nil
}

// dialer prefers WebSockets, which pass more proxies than SPDY does.
func (k *cluster) dialer(pod *corev1.Pod) (httpstream.Dialer, error) {
	url := k.client.CoreV1().RESTClient().Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("portforward").URL()
	websocket, err := portforward.NewSPDYOverWebsocketDialerForStreaming(url, k.config)
	if err != nil {
		return nil, err
	}
	transport, upgrader, err := spdy.RoundTripperFor(k.config)
	if err != nil {
		return nil, err
	}
	plain := spdy.NewDialerForStreaming(upgrader, &http.Client{Transport: transport}, http.MethodPost, url)
	return portforward.NewFallbackDialerForStreaming(websocket, plain, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	}), nil
}
