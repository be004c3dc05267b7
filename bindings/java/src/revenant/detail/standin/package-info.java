/**
 * What twins call in place of JDK code that would hide numbers from them, and after
 * Commons Math's decompositions. Not for users.
 *
 * <p>Unlike the rest of the jar, these classes are transformed, when it is built.
 */
package revenant.detail.standin;
