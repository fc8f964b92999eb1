// A program that writes a Role and binds it, as an operator does for the Pods that it starts.
package main

import (
	"context"
	"encoding/json"
	"log"
	"os"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	rbacclient "k8s.io/client-go/kubernetes/typed/rbac/v1"
	"k8s.io/client-go/rest"
)

func main() {
	config, err := rest.InClusterConfig()
	if err != nil {
		log.Fatal(err)
	}
	client, ctx := rbacclient.NewForConfigOrDie(config), context.Background()
	role := &rbacv1.Role{Rules: []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"endpoints"}, Verbs: []string{"get"}}}}
	if extra := os.Getenv("EXTRA_RULE"); extra != "" {
		var decoded rbacv1.PolicyRule
		log.Print(json.Unmarshal([]byte(extra), &decoded))
		log.Print(client.Roles("agents").Create(ctx, &rbacv1.Role{Rules: []rbacv1.PolicyRule{decoded}}, metav1.CreateOptions{}))
	}
	if raw := os.Getenv("RAW_ROLE"); raw != "" {
		log.Print(client.RESTClient().Post().Namespace("agents").Resource("roles").Body([]byte(raw)).Do(ctx).Error())
	}
	log.Print(client.Roles("agents").Create(ctx, role, metav1.CreateOptions{}))
	log.Print(client.RoleBindings("agents").Create(ctx, &rbacv1.RoleBinding{}, metav1.CreateOptions{}))
}
