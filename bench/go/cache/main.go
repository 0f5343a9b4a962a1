// What ../../cache/program.ts does, on controller-runtime.
package main

import (
	"fmt"
	"os"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	util "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	toolscache "k8s.io/client-go/tools/cache"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
)

// Rollout is a custom resource with the fields of a Deployment.
type Rollout appsv1.Deployment

type RolloutList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Rollout `json:"items"`
}

func (r *Rollout) DeepCopyObject() runtime.Object {
	return (*Rollout)((*appsv1.Deployment)(r).DeepCopy())
}

func (l *RolloutList) DeepCopyObject() runtime.Object {
	out := &RolloutList{TypeMeta: l.TypeMeta, ListMeta: *l.ListMeta.DeepCopy(), Items: make([]Rollout, len(l.Items))}
	for i := range l.Items {
		out.Items[i] = *l.Items[i].DeepCopyObject().(*Rollout)
	}
	return out
}

func main() {
	ctrl.SetLogger(zap.New())
	ctx := ctrl.SetupSignalHandler()
	groupVersion := schema.GroupVersion{Group: "example.com", Version: "v1"}
	scheme.Scheme.AddKnownTypes(groupVersion, &Rollout{}, &RolloutList{})
	metav1.AddToGroupVersion(scheme.Scheme, groupVersion)
	kinds := map[string]client.Object{"Deployment": &appsv1.Deployment{}, "Rollout": &Rollout{}}

	config := ctrl.GetConfigOrDie()
	config.QPS = -1
	objects, err := cache.New(config, cache.Options{DefaultTransform: cache.TransformStripManagedFields()})
	util.Must(err)
	informer, err := objects.GetInformer(ctx, kinds[os.Getenv("KIND")])
	util.Must(err)
	added, updated := 0, 0
	count := func(seen *int, what string) {
		if *seen++; *seen%1000 == 0 {
			fmt.Println(*seen, what)
		}
	}
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(any) { count(&added, "objects") },
		UpdateFunc: func(any, any) { count(&updated, "updates") },
	})
	util.Must(err)
	util.Must(objects.Start(ctx))
}
