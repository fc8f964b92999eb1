package example.widgets;

import io.javaoperatorsdk.operator.Operator;
import io.javaoperatorsdk.operator.api.config.LeaderElectionConfiguration;

/** A small operator on the SDK. */
public final class Main {
  private Main() {}

  public static void main(String[] args) {
    var operator = new Operator(settings -> {
      if (Boolean.parseBoolean(System.getenv("LEADER_ELECTION_ENABLED"))) {
        settings.withLeaderElectionConfiguration(new LeaderElectionConfiguration("widgets")); // want: Elect
      }
    });
    operator.register(new WidgetReconciler(), config -> config.settingNamespace(System.getenv("SCOPE")));
    operator.start();
  }
}
