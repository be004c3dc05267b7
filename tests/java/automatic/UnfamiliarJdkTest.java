package automatic;

import static automatic.Oracle.assertAccepted;
import static automatic.Oracle.assertRefused;

import java.awt.geom.Point2D;
import java.awt.image.BandedSampleModel;
import java.awt.image.DataBuffer;
import java.awt.image.DataBufferDouble;
import java.beans.PropertyChangeSupport;
import java.lang.invoke.MethodHandles;
import java.nio.DoubleBuffer;
import java.rmi.MarshalledObject;
import java.util.GregorianCalendar;
import java.util.Set;
import javax.swing.SpinnerNumberModel;
import javax.xml.xpath.XPath;
import javax.xml.xpath.XPathConstants;
import javax.xml.xpath.XPathFactory;
import org.junit.jupiter.api.Test;

/** Parts of the JDK use numbers that no descriptor shows: in a box, or in an array of their own. */
class UnfamiliarJdkTest {
  private static double twice(double number) throws Exception {
    var variable = new Double[1];
    XPath formulas = XPathFactory.newInstance().newXPath();
    formulas.setXPathVariableResolver(name -> variable[0]);
    variable[0] = number;
    return (Double) formulas.evaluate("2 * $x", (Object) null, XPathConstants.NUMBER);
  }

  @Test
  void aBoxThatItComputesWithOrCopies() {
    assertRefused("XPath.evaluate", x -> twice(x[0]));
    assertRefused(
        "SpinnerNumberModel.setValue",
        x -> {
          var model = new SpinnerNumberModel(0.0, -9.0, 9.0, 1.0);
          model.setValue(x[0]);
          return (Double) model.getNextValue();
        });
    assertRefused("MarshalledObject", x -> new MarshalledObject<>(x[0]).get());
    assertRefused(
        "MethodHandles.constant",
        x -> (double) MethodHandles.constant(double.class, x[0]).invokeExact());
    assertRefused("text", x -> Double.valueOf(new AssertionError((Object) x[0]).getMessage()));
  }

  @Test
  void aBoxThatItPrintsInAnException() {
    assertRefused(
        "text",
        x -> {
          try {
            return Set.of(x[0], x[0]).size();
          } catch (IllegalArgumentException duplicate) {
            return Double.parseDouble(duplicate.getMessage().split(": ")[1]);
          }
        });
  }

  @Test
  void anArrayThatItIsGivenAsAnObject() {
    var model = new BandedSampleModel(DataBuffer.TYPE_DOUBLE, 1, 1, 1);
    assertRefused(
        "getDataElements",
        x -> {
          double[] overwritten = {x[0]};
          model.getDataElements(0, 0, overwritten, model.createDataBuffer());
          return overwritten[0];
        });
  }

  @Test
  void anArrayOfItsOwn() {
    assertRefused(
        "DoubleBuffer.array has kept",
        x -> {
          DoubleBuffer buffer = DoubleBuffer.allocate(1);
          buffer.array()[0] = x[0];
          return buffer.get(0);
        });
    var buffer = new DataBufferDouble(1);
    double[] data = buffer.getData();
    assertRefused("getData has kept", x -> (data[0] = x[0]) * buffer.getElemDouble(0));
  }

  @Test
  void anObjectThatItMayClone() {
    @SuppressWarnings("serial")
    class Season extends GregorianCalendar {
      double warmth;
    }
    assertRefused("Season.warmth cannot carry", x -> new Season().warmth = x[0]);
  }

  @Test
  void passiveValuesAndListenersAreAccepted() {
    assertAccepted(x -> x[0] * twice(3));
    assertAccepted(x -> x[0] * new Point2D.Double(3, 4).distance(0, 0));
    assertAccepted(
        x -> {
          var heard = new double[1];
          var support = new PropertyChangeSupport(x);
          support.addPropertyChangeListener(event -> heard[0] = (Double) event.getNewValue());
          support.firePropertyChange("square", null, x[0] * x[0]);
          return heard[0];
        });
  }
}
