package dev.pinion;

import com.google.gson.Gson;
import com.google.gson.JsonNull;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import com.google.gson.TypeAdapter;
import com.google.gson.TypeAdapterFactory;
import com.google.gson.reflect.TypeToken;
import com.google.gson.stream.JsonReader;
import com.google.gson.stream.JsonWriter;
import java.io.IOException;
import java.lang.reflect.Type;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;

/** Binds {@link Optional}, so that a component that the model left out is empty, and never null. */
final class OptionalAdapters implements TypeAdapterFactory {
  @Override
  @SuppressWarnings("unchecked") // T is Optional.
  public <T> TypeAdapter<T> create(Gson gson, TypeToken<T> token) {
    Class<?> type = token.getRawType();
    if (type == Optional.class) return (TypeAdapter<T>) optional(gson, Schemas.argument(token.getType(), 0));
    if (!type.isRecord()) return null;
    List<String> names = Arrays.stream(type.getRecordComponents())
        .filter(component -> component.getType() == Optional.class)
        .map(Schemas::nameOf)
        .toList();
    return names.isEmpty() ? null : withNulls(gson.getDelegateAdapter(this, token), names);
  }

  private static TypeAdapter<Optional<?>> optional(Gson gson, Type inner) {
    return new TypeAdapter<>() {
      @Override
      public Optional<?> read(JsonReader in) throws IOException {
        return Optional.ofNullable(gson.getAdapter(TypeToken.get(inner)).read(in));
      }

      @Override
      public void write(JsonWriter out, Optional<?> value) {
        gson.toJson(value == null ? null : value.orElse(null), Object.class, out);
      }
    };
  }

  private static <T> TypeAdapter<T> withNulls(TypeAdapter<T> plain, List<String> names) {
    return new TypeAdapter<T>() {
      @Override
      public T read(JsonReader in) throws IOException {
        JsonObject json = JsonParser.parseReader(in).getAsJsonObject();
        for (String name : names) json.asMap().putIfAbsent(name, JsonNull.INSTANCE);
        return plain.fromJson(json.toString());
      }

      @Override
      public void write(JsonWriter out, T value) throws IOException {
        plain.write(out, value);
      }
    }.nullSafe();
  }
}
