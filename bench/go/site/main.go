// The controller of examples/site, on controller-runtime.
package main

import (
	"flag"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
)

const (
	name         = "site-controller"
	contentIndex = "spec.content"
	// Keelson's default.
	workers = 8
)

var managed = labels.Set{"app.kubernetes.io/managed-by": name}

func main() {
	port := flag.String("port", "0", "where /metrics is served")
	flag.Parse()
	ctrl.SetLogger(zap.New())
	ctx := ctrl.SetupSignalHandler()
	scheme.Scheme.AddKnownTypes(groupVersion, &Site{}, &SiteList{})
	metav1.AddToGroupVersion(scheme.Scheme, groupVersion)

	config := ctrl.GetConfigOrDie()
	config.QPS = -1
	manager, err := ctrl.NewManager(config, ctrl.Options{
		Metrics:                       metrics.Options{BindAddress: "127.0.0.1:" + *port},
		LeaderElection:                true,
		LeaderElectionID:              name,
		LeaderElectionNamespace:       "keelson-system",
		LeaderElectionReleaseOnCancel: true,
		Cache: cache.Options{
			DefaultTransform: cache.TransformStripManagedFields(),
			ByObject:         map[client.Object]cache.ByObject{&appsv1.Deployment{}: {Label: managed.AsSelector()}},
		},
	})
	runtime.Must(err)
	runtime.Must(manager.GetFieldIndexer().IndexField(ctx, &Site{}, contentIndex, func(site client.Object) []string {
		return []string{site.(*Site).Spec.Content}
	}))
	sites := reconciler{manager.GetClient()}
	runtime.Must(ctrl.NewControllerManagedBy(manager).
		For(&Site{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Owns(&appsv1.Deployment{}).
		Watches(&corev1.ConfigMap{}, handler.EnqueueRequestsFromMapFunc(sites.readersOf)).
		WithOptions(controller.Options{MaxConcurrentReconciles: workers}).
		Complete(sites))
	runtime.Must(manager.Start(ctx))
}
