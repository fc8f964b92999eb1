package example.widgets;

import io.fabric8.kubernetes.api.model.Secret;
import io.javaoperatorsdk.operator.api.config.informer.InformerEventSourceConfiguration;
import io.javaoperatorsdk.operator.api.reconciler.*;
import io.javaoperatorsdk.operator.api.reconciler.dependent.Dependent;
import io.javaoperatorsdk.operator.processing.event.source.EventSource;
import io.javaoperatorsdk.operator.processing.event.source.informer.InformerEventSource;
import java.util.List;

@Workflow(dependents = { // want: Inform Widget, Patch Widget
  @Dependent(type = Dependents.Settings.class),
  @Dependent(type = Dependents.Front.class, reconcilePrecondition = Dependents.IsExposed.class)
})
class WidgetReconciler implements Reconciler<Widget>, Cleaner<Widget> {
  @Override
  public UpdateControl<Widget> reconcile(Widget widget, Context<Widget> context) {
    return UpdateControl.patchStatus(widget); // want: Patch Widget/status
  }

  @Override
  public DeleteControl cleanup(Widget widget, Context<Widget> context) {
    return DeleteControl.defaultDelete();
  }

  @Override
  public List<EventSource<?, Widget>> prepareEventSources(EventSourceContext<Widget> context) {
    var secrets = InformerEventSourceConfiguration.from(Secret.class, Widget.class).build(); // want: Inform Secret
    return List.of(new InformerEventSource<>(secrets, context));
  }
}
