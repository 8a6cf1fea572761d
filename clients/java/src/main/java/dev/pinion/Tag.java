package dev.pinion;

import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;

/** The value that marks a member of a union on the wire. */
@Retention(RetentionPolicy.RUNTIME)
@interface Tag {
  String value();

  /** The field in which a union's members have their tag. */
  @Retention(RetentionPolicy.RUNTIME)
  @interface In {
    String value();
  }
}
