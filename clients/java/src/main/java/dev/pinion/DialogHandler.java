package dev.pinion;

import dev.pinion.Protocol.ConfirmRequest;
import dev.pinion.Protocol.EditorRequest;
import dev.pinion.Protocol.InputRequest;
import dev.pinion.Protocol.SelectRequest;
import java.util.Optional;

/**
 * Answers an extension's questions. Each call has a thread of its own, which is interrupted when the dialog closes. An
 * empty answer or an exception cancels the dialog.
 */
public interface DialogHandler {
  default boolean confirm(ConfirmRequest request) throws Exception {
    return false;
  }

  /** Answers a confirmation whose {@code approval()} names a tool call. By default, as {@link #confirm} does. */
  default ApprovalAnswer approve(ConfirmRequest request) throws Exception {
    return ApprovalAnswer.once(confirm(request));
  }

  /** Gives one of the request's options. */
  default Optional<String> select(SelectRequest request) throws Exception {
    return Optional.empty();
  }

  default Optional<String> input(InputRequest request) throws Exception {
    return Optional.empty();
  }

  default Optional<String> edit(EditorRequest request) throws Exception {
    return Optional.empty();
  }
}
