package dev.pinion;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParseException;
import com.google.gson.JsonParser;
import com.google.gson.JsonPrimitive;
import com.google.gson.JsonSerializer;
import com.google.gson.Strictness;
import com.google.gson.stream.JsonReader;
import java.io.StringReader;
import java.nio.file.Path;
import java.time.temporal.TemporalAccessor;
import java.time.temporal.TemporalAmount;
import java.util.regex.Pattern;

/** Records, to and from text. */
final class Json {
  private static final int MAX_RECORD_MEGABYTES = 64;
  private static final int MAX_DEPTH = 256;
  /** UTF-8 cannot carry one, as left by a cut through an emoji, but an escape can. */
  private static final Pattern LONE_SURROGATE = Pattern.compile("\\p{Cs}");
  private static final JsonSerializer<Object> AS_TEXT = (value, type, context) -> new JsonPrimitive(value.toString());

  /** For the protocol's types. */
  static final Gson WIRE = new GsonBuilder().registerTypeAdapterFactory(new WireAdapters()).create();

  /** For a program's own types. */
  static final Gson USER = new GsonBuilder()
      .disableHtmlEscaping()
      .serializeNulls()
      .registerTypeAdapterFactory(new OptionalAdapters())
      .registerTypeHierarchyAdapter(TemporalAccessor.class, AS_TEXT)
      .registerTypeHierarchyAdapter(TemporalAmount.class, AS_TEXT)
      .registerTypeHierarchyAdapter(Path.class, AS_TEXT)
      .create();

  private Json() {}

  /** Leaves out each name whose value is null. */
  static JsonObject object(Object... namesAndValues) {
    var object = new JsonObject();
    for (int index = 0; index < namesAndValues.length; index += 2) {
      Object value = namesAndValues[index + 1];
      if (value == null) continue;
      object.add((String) namesAndValues[index], value instanceof JsonElement json ? json : WIRE.toJsonTree(value));
    }
    return object;
  }

  static JsonObject command(String type, Object... namesAndValues) {
    JsonObject command = object(namesAndValues);
    command.addProperty("type", type);
    return command;
  }

  /** Gives "" for a field that is absent or has no text. */
  static String text(@Nullable JsonElement object, String name) {
    return object instanceof JsonObject fields && fields.get(name) instanceof JsonPrimitive value
        ? value.getAsString()
        : "";
  }

  /** Binds by way of text, because from a tree Gson would cut a number down to fit. */
  static <T> T toUserType(JsonElement json, Class<T> type) {
    return USER.fromJson(json.toString(), type);
  }

  /** Gives null for any text that is not a JSON object. */
  static @Nullable JsonObject decode(String text) {
    var reader = new JsonReader(new StringReader(text));
    reader.setStrictness(Strictness.STRICT);
    reader.setNestingLimit(Integer.MAX_VALUE);
    try {
      return JsonParser.parseReader(reader) instanceof JsonObject object ? object : null;
    } catch (JsonParseException notJson) {
      return null;
    }
  }

  /** The agent cannot read the id of a record past its limits, so its refusal would reach no caller. */
  static byte[] encode(JsonObject record) {
    if (!isDeeperThan(MAX_DEPTH, record)) {
      byte[] bytes = LONE_SURROGATE.matcher(record.toString())
          .replaceAll(found -> "\\\\u" + Integer.toHexString(found.group().charAt(0)))
          .getBytes(UTF_8);
      if (bytes.length <= MAX_RECORD_MEGABYTES << 20) return bytes;
    }
    throw new PinionException.Refused("The " + text(record, "type") + " is past the limit of " + MAX_RECORD_MEGABYTES
        + " MB or " + MAX_DEPTH + " levels of nesting.");
  }

  private static boolean isDeeperThan(int levels, JsonElement json) {
    if (!json.isJsonObject() && !json.isJsonArray()) return false;
    var children = json instanceof JsonObject object ? object.asMap().values() : json.getAsJsonArray().asList();
    return levels == 0 || children.stream().anyMatch(child -> isDeeperThan(levels - 1, child));
  }
}
