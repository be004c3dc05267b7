package revenant.detail;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import revenant.DerivativeRule;

/** What has been said of the methods of one name in one class. It may change between runs. */
public final class Declaration {
  private static final Map<String, Declaration> ALL = new ConcurrentHashMap<>();

  static {
    LibraryRules.declareAll();
  }

  // Not volatile, since every twin reads them. A later run has synchronised on Task.
  private DerivativeRule rule;
  private boolean isPassive;
  private boolean showsBits;
  private boolean isStraight;

  private Declaration() {}

  public static Declaration of(String className, String method) {
    return ALL.computeIfAbsent(className + "." + method, key -> new Declaration());
  }

  public void setRule(DerivativeRule rule) {
    set(rule, false);
  }

  public void setPassive() {
    set(null, true);
  }

  /** It is passive, but its result holds the bits of the numbers that it is given. */
  void setShowsBits() {
    setPassive();
    showsBits = true;
  }

  /** Its rule's slope is zero only for an argument that it does not use. */
  void setStraight() {
    isStraight = true;
  }

  private void set(DerivativeRule newRule, boolean newlyPassive) {
    synchronized (Task.class) {
      rule = newRule;
      isPassive = newlyPassive;
    }
  }

  DerivativeRule rule() {
    return rule;
  }

  boolean isStraight() {
    return isStraight;
  }

  boolean showsBits() {
    return showsBits;
  }

  boolean isPassive() {
    return isPassive;
  }
}
