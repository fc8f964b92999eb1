package example.widgets;

import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Service;
import io.javaoperatorsdk.operator.api.reconciler.Context;
import io.javaoperatorsdk.operator.api.reconciler.dependent.DependentResource;
import io.javaoperatorsdk.operator.processing.dependent.kubernetes.CRUDKubernetesDependentResource;
import io.javaoperatorsdk.operator.processing.dependent.workflow.Condition;

final class Dependents {
  private Dependents() {}

  abstract static class Base<P extends HasMetadata, R extends HasMetadata>
      extends CRUDKubernetesDependentResource<R, P> {
    Base(Class<R> type) {
      super(type);
    }
  }

  static class Settings extends Base<Widget, ConfigMap> {
    Settings() { super(ConfigMap.class); } // want: Inform ConfigMap, Create ConfigMap, Update ConfigMap
  }

  static class Front extends Base<Widget, Service> {
    Front() { super(Service.class); } // want: Inform Service, Create Service, Patch Service, Delete Service
  }

  static class IsExposed implements Condition<Service, Widget> {
    @Override
    public boolean isMet(DependentResource<Service, Widget> resource, Widget widget, Context<Widget> context) {
      return context.getClient().nodes().list() != null; // want: List Node in own
    }
  }
}
