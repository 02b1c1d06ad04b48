"""How our experts were made: PPO on the console's memory, then distillation into pixels."""
