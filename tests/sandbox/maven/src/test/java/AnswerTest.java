public class AnswerTest {
  @org.junit.Test
  public void isRight() {
    org.junit.Assert.assertEquals(42, Answer.value());
  }
}
