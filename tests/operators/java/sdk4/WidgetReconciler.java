package example.widgets;

import io.fabric8.kubernetes.api.model.Secret;
import io.javaoperatorsdk.operator.api.config.informer.InformerConfiguration;
import io.javaoperatorsdk.operator.api.reconciler.*;
import io.javaoperatorsdk.operator.api.reconciler.dependent.Dependent;
import io.javaoperatorsdk.operator.processing.event.source.EventSource;
import io.javaoperatorsdk.operator.processing.event.source.informer.InformerEventSource;
import java.util.Map;

@ControllerConfiguration(dependents = { // want: Inform Widget, Update Widget
  @Dependent(type = Dependents.Settings.class),
  @Dependent(type = Dependents.Front.class, reconcilePrecondition = Dependents.IsExposed.class)
})
class WidgetReconciler implements Reconciler<Widget>, Cleaner<Widget>, EventSourceInitializer<Widget> {
  @Override
  public UpdateControl<Widget> reconcile(Widget widget, Context<Widget> context) {
    return UpdateControl.patchStatus(widget); // want: Patch Widget/status
  }

  @Override
  public DeleteControl cleanup(Widget widget, Context<Widget> context) {
    return DeleteControl.defaultDelete();
  }

  @Override
  public Map<String, EventSource> prepareEventSources(EventSourceContext<Widget> context) {
    var secrets = InformerConfiguration.from(Secret.class, context).build(); // want: Inform Secret
    return Map.of("secrets", new InformerEventSource<>(secrets, context));
  }
}
