package dev.pinion;

import com.google.gson.JsonObject;

/** The answer to a question about a tool call. */
public final class ApprovalAnswer {
  private final JsonObject fields;

  private ApprovalAnswer(JsonObject fields) {
    this.fields = fields;
  }

  /** Yes or no, for this call alone. */
  public static ApprovalAnswer once(boolean confirmed) {
    return new ApprovalAnswer(Json.object("confirmed", confirmed));
  }

  /** Yes, also to later calls of the same kind. */
  public static ApprovalAnswer forSession() {
    return new ApprovalAnswer(Json.object("confirmed", true, "scope", "session"));
  }

  /** No, with a reason for the model. */
  public static ApprovalAnswer deny(String reason) {
    return new ApprovalAnswer(Json.object("confirmed", false, "reason", reason));
  }

  JsonObject toJson() {
    return fields.deepCopy();
  }
}
