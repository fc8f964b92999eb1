package main

import (
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/utils/ptr"
)

func otherServers(own kubernetes.Interface) {
	secret, _ := own.CoreV1().Secrets("ops").Get(ctx, "remote", metav1.GetOptions{}) // want: Get Secret in "ops"
	config, _ := clientcmd.RESTConfigFromKubeConfig(secret.Data["kubeconfig"])
	remote := kubernetes.NewForConfigOrDie(config)
	remote.CoreV1().Nodes().List(ctx, metav1.ListOptions{}) // want: nothing
}

func roles(clientset kubernetes.Interface) {
	role := &rbacv1.Role{Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{""}, Resources: []string{"pods"}, Verbs: []string{"get", "list"}},
		{APIGroups: []string{"apps"}, Resources: []string{"deployments"}, Verbs: []string{"patch"}},
	}}
	clientset.RbacV1().Roles("a").Create(ctx, role, metav1.CreateOptions{}) // want: Create Role in "a"; Grant get,list :pods; Grant patch apps:deployments

	binding := &rbacv1.ClusterRoleBinding{RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "view"}}
	clientset.RbacV1().ClusterRoleBindings().Create(ctx, binding, metav1.CreateOptions{}) // want: Create ClusterRoleBinding; Grant "ClusterRole" "view"

	requests, request := clientset.CertificatesV1().CertificateSigningRequests(), &certificatesv1.CertificateSigningRequest{}
	requests.UpdateApproval(ctx, "a", request, metav1.UpdateOptions{}) // want: Approve signers; Update CertificateSigningRequest/approval
}

func owners(clientset kubernetes.Interface) {
	pod := &corev1.Pod{}
	pod.OwnerReferences = []metav1.OwnerReference{{Kind: "Service", BlockOwnerDeletion: ptr.To(true)}} // want: Own Service in ?
	clientset.CoreV1().Pods("a").Create(ctx, pod, metav1.CreateOptions{})                              // want: Create Pod in "a"
}

func streams(config *rest.Config, clientset kubernetes.Interface) {
	request := clientset.CoreV1().RESTClient().Post().Namespace("a").Resource("pods").Name("b").SubResource("exec")
	remotecommand.NewWebSocketExecutor(config, "GET", request.URL().String()) // want: Get pods/exec in "a"
}
