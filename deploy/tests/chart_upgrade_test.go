package tests

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/version"
)

// upgrade renders the release against a stand-in for Kubernetes' API, which holds the StatefulSet and the Secrets of an earlier rendering.
func upgrade(t *testing.T, installed manifests, values string) (string, error) {
	t.Helper()
	kinds := func(groupVersion string, names ...string) metav1.APIResourceList {
		list := metav1.APIResourceList{GroupVersion: groupVersion}
		for _, kind := range names {
			list.APIResources = append(list.APIResources, metav1.APIResource{Name: strings.ToLower(kind) + "s", Kind: kind, Namespaced: true})
		}
		return list
	}
	var groups metav1.APIGroupList
	answers := map[string]any{
		"/version": version.Info{Major: "1", Minor: "30", GitVersion: "v1.30.0"},
		"/api":     metav1.APIVersions{Versions: []string{"v1"}},
		"/api/v1":  kinds("v1", "Secret", "Service"),
		"/apis":    &groups,
		"/apis/apps/v1/namespaces/" + namespace + "/statefulsets/" + installed.set.Name: installed.set,
	}
	for group, kind := range map[string]string{"apps": "StatefulSet", "policy": "PodDisruptionBudget", "networking.k8s.io": "NetworkPolicy"} {
		groups.Groups = append(groups.Groups, metav1.APIGroup{Name: group, Versions: []metav1.GroupVersionForDiscovery{{GroupVersion: group + "/v1", Version: "v1"}}})
		answers["/apis/"+group+"/v1"] = kinds(group+"/v1", kind)
	}
	for name, secret := range installed.secrets {
		answers["/api/v1/namespaces/"+namespace+"/secrets/"+name] = secret
	}
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer, ok := answers[r.URL.Path]
		if !ok {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(answer) // helm reports a broken answer
	}))
	defer api.Close()
	return helm(t, values, "template", "shop", chart, "--is-upgrade", "--dry-run=server", "--disable-openapi-validation",
		"--kube-apiserver", api.URL)
}

func TestUpgradeKeepsTheSecretsAndReplacesPodsOnlyForThem(t *testing.T) {
	t.Parallel()
	const values = "{sharedKeys: {enabled: true}, users: {rules: {orders: on >%s}}, replicas: %d, auth: {password: %q}}"
	installed := render(t, "shop", fmt.Sprintf(values, "first", 3, ""))
	upgraded := func(values string) manifests {
		output, err := upgrade(t, installed, values)
		if err != nil {
			t.Fatal(err)
		}
		return decodeChart(t, output)
	}
	secret := func(m manifests, volume, key string) string { return string(m.secrets[m.secretOf(volume)].Data[key]) }
	samePods := func(m manifests) bool { return reflect.DeepEqual(m.set.Spec.Template, installed.set.Spec.Template) }
	password, key := secret(installed, "secrets", "password"), secret(installed, "secrets", "cluster-key")
	other := render(t, "shop", sharedKeysValues)
	newUsers, newPassword := upgraded(fmt.Sprintf(values, "second", 4, "")), upgraded(fmt.Sprintf(values, "first", 3, "chosen"))
	for claim, holds := range map[string]bool{
		"the secrets are long and differ":   len(password) >= 32 && len(key) >= 32 && password != key,
		"each install has its own":          secret(other, "secrets", "password") != password && secret(other, "secrets", "cluster-key") != key,
		"an upgrade keeps them":             secret(newUsers, "secrets", "password") == password && secret(newUsers, "secrets", "cluster-key") == key,
		"an upgrade changes the users":      secret(newUsers, "users", "users.acl") == "user orders on >second\n",
		"users and replicas replace no pod": samePods(newUsers),
		"a new password keeps the key":      secret(newPassword, "secrets", "password") == "chosen" && secret(newPassword, "secrets", "cluster-key") == key,
		"a new password replaces the pods":  !samePods(newPassword),
	} {
		if !holds {
			t.Errorf("it is not so that %s", claim)
		}
	}
}

func TestUpgradeRefusesWhatWouldSplitTheCluster(t *testing.T) {
	t.Parallel()
	installed := render(t, "shop", sharedKeysValues)
	_, err := upgrade(t, installed, "{sharedKeys: {enabled: true, voters: 5}, replicas: 5}")
	if err == nil || !strings.Contains(err.Error(), "MESH VOTERS") {
		t.Errorf("with other voters: got %v", err)
	}
	installed.secrets = nil
	_, err = upgrade(t, installed, "{sharedKeys: {enabled: true}}")
	if err == nil || !strings.Contains(err.Error(), "cannot read cluster-key from the Secret shop-grapevine") {
		t.Errorf("without the Secret: got %v", err)
	}
}
