package example.widgets;

import io.fabric8.kubernetes.api.model.*;
import io.fabric8.kubernetes.api.model.apps.Deployment;
import io.fabric8.kubernetes.api.model.rbac.*;
import io.fabric8.kubernetes.client.*;
import io.fabric8.kubernetes.client.dsl.*;
import io.fabric8.kubernetes.client.dsl.base.*;
import io.fabric8.kubernetes.client.utils.Serialization;
import java.util.*;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/** One construct after another. It is read, and never run. */
public final class Constructs {
  private final KubernetesClient client = new KubernetesClientBuilder().build();
  private final List<HasMetadata> pending = new ArrayList<>();

  public static void main(String[] args) {
    var it = new Constructs();
    it.chains(args[0]);
    it.generics(args[0]);
    it.collections();
    it.controlFlow(args.length);
    it.losses(args[0]);
    it.roles(args[0]);
  }

  void chains(String name) {
    var pod = client.pods().inNamespace(name).withName(name);
    pod.get(); // want: Get Pod
    pod.edit(it -> it); // want: Get Pod, Patch Pod
    pod.evict(); // want: Create Pod/eviction
    pod.inContainer(name).tailingLines(1).getLog(); // want: List Pod, Watch Pod?, Get Pod/log
    pod.writingOutput(System.out).exec(name); // want: List Pod, Watch Pod?, Get Pod/exec
    client.secrets().inNamespace("kube-system").withName("a").delete(); // want: Delete Secret in "kube-system"
    client.secrets().inAnyNamespace().list(); // want: List Secret in ""
    client.configMaps().withLabel(name).delete(); // want: DeleteCollection ConfigMap in own
    client.services().inNamespace(System.getenv("A")).inform(); // want: Inform Service in $A
    client.apps().deployments().inNamespace(name).withName(name).scale(2); // want: Get Deployment, Get Deployment/scale, Update Deployment/scale
    client.resource(new Widget()).updateStatus(); // want: Update Widget/status, Get Widget?
    client.resource(new Service()).serverSideApply(); // want: Apply Service
    client.resource(new Service()).patch(PatchContext.of(PatchType.JSON_MERGE), name); // want: Patch Service
    client.genericKubernetesResources("a.test/v1", "Gear").inNamespace(name).list(); // want: List Gear
    var cogs = new ResourceDefinitionContext.Builder().withGroup("a.test").withPlural("cogs").build();
    client.genericKubernetesResources(cogs).inNamespace(name).list(); // want: List cogs
  }

  /** Its kind is given to its constructor. Each object keeps its own. */
  static final class Store<T extends HasMetadata> {
    private final MixedOperation<T, KubernetesResourceList<T>, Resource<T>> operation;

    Store(KubernetesClient client, Class<T> type) {
      operation = client.resources(type);
    }

    void read(String namespace) {
      operation.inNamespace(namespace).list(); // want: List Endpoints
    }

    void remove(T object) {
      operation.resource(object).delete(); // want: Delete Deployment
    }
  }

  static <T> T same(T value) {
    return value;
  }

  void generics(String namespace) {
    new Store<>(client, Endpoints.class).read(namespace);
    new Store<>(client, Deployment.class).remove(new Deployment());
    HasMetadata account = same((HasMetadata) new ServiceAccount());
    same(new Pod());
    client.resource(account).create(); // want: Create ServiceAccount
  }

  void collections() {
    pending.add(new ConfigMapBuilder().withNewMetadata().endMetadata().build());
    List.of(new Secret()).forEach(pending::add);
    pending.stream().map(client::resource).forEach(Resource::create); // want: Create ConfigMap, Create Secret
    Supplier<HasMetadata> later = LimitRange::new;
    CompletableFuture.supplyAsync(later).thenAccept(it -> client.resource(it).delete()); // want: Delete LimitRange
  }

  void controlFlow(int rounds) {
    HasMetadata object = new Pod();
    try {
      for (int round = 0; round < rounds; round++) {
        client.resource(object).create(); // want: Create Pod, Create Service
        object = new Service();
      }
    } catch (KubernetesClientException refused) {
      client.resource(object).delete(); // want: Delete Pod, Delete Service
    }
    new Thread(new Runnable() {
      @Override
      public void run() {
        client.nodes().watch(null); // want: Watch Node in own
      }
    }).start();
  }

  /** A kind that is known does not hide one that is not. */
  void losses(String text) {
    HasMetadata parsed = Serialization.unmarshal(text);
    client.resource(text.isEmpty() ? new Pod() : parsed).create(); // want: Create Pod, Create *
    client.resource(Serialization.unmarshal(text, Secret.class)).create(); // want: Create Secret
    client.raw(text); // want: Loss
  }

  void roles(String name) {
    var role = new RoleBuilder().addNewRule().withApiGroups("").withResources("pods").withVerbs("get").endRule(); // want: Grant get :pods
    client.resource(role.withNewMetadata().withName(name).endMetadata().build()).create(); // want: Create Role
  }

  void neverCalled() {
    client.persistentVolumes().delete();
  }
}
