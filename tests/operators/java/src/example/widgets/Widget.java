package example.widgets;

import io.fabric8.kubernetes.api.model.Namespaced;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.Version;

@Group("example.test")
@Version("v1")
public class Widget extends CustomResource<String, String> implements Namespaced {
  private static final long serialVersionUID = 1;
}
