package main

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	appsac "k8s.io/client-go/applyconfigurations/apps/v1"
	coreac "k8s.io/client-go/applyconfigurations/core/v1"
	metaac "k8s.io/client-go/applyconfigurations/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

type reconciler struct{ client.Client }

func (r reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	before := &Site{}
	if err := r.Get(ctx, request.NamespacedName, before); err != nil || before.DeletionTimestamp != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	site := before.DeepCopy()
	mark := func(status metav1.ConditionStatus, reason string, types ...string) {
		for _, name := range types {
			meta.SetStatusCondition(&site.Status.Conditions, metav1.Condition{Type: name, Status: status, Reason: reason})
		}
	}

	content := &corev1.ConfigMap{}
	err := r.Get(ctx, client.ObjectKey{Namespace: site.Namespace, Name: site.Spec.Content}, content)
	if errors.IsNotFound(err) {
		mark(metav1.ConditionFalse, "NotFound", "ContentFound", "Ready")
	} else if err != nil {
		return ctrl.Result{}, err
	} else if err := r.Apply(ctx, deploymentFor(site, content), client.FieldOwner(name), client.ForceOwnership); err != nil {
		return ctrl.Result{}, err
	} else {
		mark(metav1.ConditionTrue, "Reconciled", "ContentFound", "Deployed", "Ready")
	}

	site.Status.ObservedGeneration = site.Generation
	if equality.Semantic.DeepEqual(site.Status, before.Status) {
		return ctrl.Result{}, nil
	}
	return ctrl.Result{}, r.Status().Patch(ctx, site, client.MergeFrom(before))
}

func (r reconciler) readersOf(ctx context.Context, content client.Object) []ctrl.Request {
	sites := &SiteList{}
	err := r.List(ctx, sites, client.InNamespace(content.GetNamespace()), client.MatchingFields{contentIndex: content.GetName()})
	if err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "Cannot list Sites")
	}
	requests := make([]ctrl.Request, len(sites.Items))
	for i := range sites.Items {
		requests[i].NamespacedName = client.ObjectKeyFromObject(&sites.Items[i])
	}
	return requests
}

func deploymentFor(site *Site, content *corev1.ConfigMap) *appsac.DeploymentApplyConfiguration {
	labels := map[string]string{"example.com/site": string(site.UID)}
	// Maps of strings and bytes always encode.
	files, _ := json.Marshal(struct {
		Data       map[string]string `json:"data,omitempty"`
		BinaryData map[string][]byte `json:"binaryData,omitempty"`
	}{content.Data, content.BinaryData})
	container := coreac.Container().WithName("web").WithImage("nginxinc/nginx-unprivileged:1.28").
		WithPorts(coreac.ContainerPort().WithName("http").WithContainerPort(8080)).
		WithVolumeMounts(coreac.VolumeMount().WithName("content").WithMountPath("/usr/share/nginx/html").WithReadOnly(true))
	volume := coreac.Volume().WithName("content").WithConfigMap(coreac.ConfigMapVolumeSource().WithName(site.Spec.Content))
	return appsac.Deployment(site.Name, site.Namespace).
		WithLabels(managed).
		WithOwnerReferences(metaac.OwnerReference().WithAPIVersion(groupVersion.String()).WithKind("Site").
			WithName(site.Name).WithUID(site.UID).WithController(true).WithBlockOwnerDeletion(true)).
		WithSpec(appsac.DeploymentSpec().WithReplicas(site.Spec.Replicas).
			WithSelector(metaac.LabelSelector().WithMatchLabels(labels)).
			WithTemplate(coreac.PodTemplateSpec().WithLabels(labels).
				WithAnnotations(map[string]string{"example.com/content-digest": fmt.Sprintf("%x", sha256.Sum256(files))}).
				WithSpec(coreac.PodSpec().WithContainers(container).WithVolumes(volume))))
}
