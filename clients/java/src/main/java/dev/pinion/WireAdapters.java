package dev.pinion;

import com.google.gson.Gson;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import com.google.gson.TypeAdapter;
import com.google.gson.TypeAdapterFactory;
import com.google.gson.reflect.TypeToken;
import com.google.gson.stream.JsonReader;
import com.google.gson.stream.JsonToken;
import com.google.gson.stream.JsonWriter;
import dev.pinion.Protocol.TextContent;
import dev.pinion.Protocol.Unknown;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** What Gson does not know of the protocol: tagged unions, open enums, and text in place of a list of blocks. */
final class WireAdapters implements TypeAdapterFactory {
  private static final ClassValue<Union> UNIONS = new ClassValue<>() {
    @Override
    protected Union computeValue(Class<?> type) {
      var members = new HashMap<String, Class<?>>();
      for (Class<?> member : type.getPermittedSubclasses()) {
        if (member != Unknown.class) members.put(member.getAnnotation(Tag.class).value(), member);
      }
      return new Union(type.getAnnotation(Tag.In.class).value(), members);
    }
  };

  private record Union(String field, Map<String, Class<?>> members) {}

  private interface Reading {
    Object from(JsonReader in) throws IOException;
  }

  static <T> T member(Class<T> type, JsonObject json) {
    Union union = UNIONS.get(type);
    String tag = Json.text(json, union.field);
    Class<?> member = union.members.get(tag);
    try {
      Object value = member == null ? null : Json.WIRE.fromJson(json, member);
      return type.cast(value == null || value instanceof Unknown ? new Unknown(tag, json) : value);
    } catch (RuntimeException reshaped) {
      return type.cast(new Unknown(tag, json));
    }
  }

  @Override
  public <T> TypeAdapter<T> create(Gson gson, TypeToken<T> token) {
    Class<?> type = token.getRawType();
    if (type.isAnnotationPresent(Tag.In.class)) {
      Union union = UNIONS.get(type);
      return adapter(gson, type, null, in -> in instanceof OnePassReader onePass
          ? onePass.member(union.field, union.members)
          : member(type, JsonParser.parseReader(in).getAsJsonObject()));
    }
    if (!type.isEnum() && type != List.class && !type.isAnnotationPresent(Tag.class)) return null;
    TypeAdapter<T> plain = gson.getDelegateAdapter(this, token);
    return adapter(gson, type, plain, in -> {
      if (type == List.class && in.peek() == JsonToken.STRING) return textBlock(plain, in.nextString());
      Object value = plain.read(in);
      // UNKNOWN is each enum's last constant.
      return value == null && type.isEnum() ? type.getEnumConstants()[type.getEnumConstants().length - 1] : value;
    });
  }

  private static Object textBlock(TypeAdapter<?> list, String text) {
    return list.fromJsonTree(Json.WIRE.toJsonTree(List.of(new TextContent(text, null))));
  }

  private static <T> TypeAdapter<T> adapter(Gson gson, Class<?> type, @Nullable TypeAdapter<T> plain, Reading reading) {
    return new TypeAdapter<T>() {
      @Override
      @SuppressWarnings("unchecked") // Each reading gives a value of its own type.
      public T read(JsonReader in) throws IOException {
        return (T) reading.from(in);
      }

      @Override
      public void write(JsonWriter out, T value) throws IOException {
        if (value instanceof Unknown unknown) gson.toJson(unknown.json(), out);
        else if (plain == null) gson.toJson(value, value.getClass(), out);
        else if (type.isRecord()) gson.toJson(tagged(type, plain.toJsonTree(value).getAsJsonObject()), out);
        else plain.write(out, value);
      }
    }.nullSafe();
  }

  private static JsonObject tagged(Class<?> member, JsonObject json) {
    for (Class<?> union : member.getInterfaces()) {
      json.addProperty(UNIONS.get(union).field, member.getAnnotation(Tag.class).value());
      tagged(union, json);
    }
    return json;
  }
}
